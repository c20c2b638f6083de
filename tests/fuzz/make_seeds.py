"""Writes the seeds that are not written by hand. Run it from its folder."""

import sys
from pathlib import Path

import numpy as np

sys.path.append("../python")
import event_files as files

events = files.random_events(24, side=8)
for write in (files.nmnist, files.dat, files.evt2, files.evt3, files.aedat2, files.aedat3):
    Path("seeds/recording", write.__name__).write_bytes(write(events))
for compression in (0, 1, 3):
    Path(f"seeds/recording/aedat4_{compression}").write_bytes(files.aedat4(events, compression, 16))
np.save("seeds/table/records.npy", events)
np.save("seeds/table/transposed.npy", np.array(list(files.columns(events)), ">f4").T)
np.savez_compressed("seeds/table/columns.npz", **{name: events[name] for name in "txyp"})
np.savez("seeds/table/samples.npz", x=np.eye(4, dtype="f2").reshape(2, 4, 2), y=[0, 1])
