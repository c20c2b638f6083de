"""Writes the seeds that are not written by hand. Run it from its folder."""

import sys
from pathlib import Path

import numpy as np
import scipy.io

sys.path.append("../python")
import event_files as files

events = files.random_events(24, side=8)
for write in (files.nmnist, files.dat, files.evt2, files.evt3, files.aedat2, files.aedat3):
    Path("seeds/recording", write.__name__).write_bytes(write(events))
for compression in (0, 1, 3):
    Path(f"seeds/recording/aedat4_{compression}").write_bytes(files.aedat4(events, compression, 16))
for write in (files.evt21, files.event_stream):
    Path("seeds/recording", write.__name__).write_bytes(write(events))
Path("seeds/recording/event_stream_atis").write_bytes(files.event_stream(events, is_atis=True))
for layout in range(3):
    Path(f"seeds/ecf/layout_{layout}").write_bytes(files.ecf_chunk(events, layout))
for name, variables, compresses in [
    ("vectors", {"TD": {name: events[name] for name in "txyp"}, "note": "text"}, False),
    ("cells", {"spikes": np.array([np.arange(3.0), np.arange(0.0), events["t"]], object)}, False),
    ("matrix", {"events": np.array(list(files.columns(events)), float).T}, True),
]:
    path = Path(f"seeds/recording/mat_{name}")
    scipy.io.savemat(path, variables, appendmat=False, do_compression=compresses)
    path.write_bytes(b"MATLAB 5.0 MAT-file".ljust(116) + path.read_bytes()[116:])  # With no date.
np.save("seeds/table/records.npy", events)
np.save("seeds/table/transposed.npy", np.array(list(files.columns(events)), ">f4").T)
np.savez_compressed("seeds/table/columns.npz", **{name: events[name] for name in "txyp"})
np.savez("seeds/table/samples.npz", x=np.eye(4, dtype="f2").reshape(2, 4, 2), y=[0, 1])
