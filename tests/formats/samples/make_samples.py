"""Writes the files in this folder with the formats' own libraries: numpy, h5py and safetensors."""

from pathlib import Path

import h5py
import numpy as np
from safetensors.numpy import save_file

HERE = Path(__file__).parent
TIMES = [[0.0, 0.125, 0.125, 0.5], [], [0.75, 0.25]]
UNITS = [[3, 1, 1, 0], [], [2, 4]]
LABELS = [1, 0, 2]


def write_npy(name, array, version=(1, 0)):
    with (HERE / name).open("wb") as file:
        np.lib.format.write_array(file, array, version=version)


def write_shd(name, time_type, unit_type, label_type, userblock_size=None, **storage):
    with h5py.File(HERE / name, "w", userblock_size=userblock_size) as file:
        for path, rows, dtype in [("times", TIMES, time_type), ("units", UNITS, unit_type)]:
            column = file.create_dataset(
                f"spikes/{path}", (len(rows),), dtype=h5py.vlen_dtype(dtype), **storage
            )
            for index, row in enumerate(rows):
                column[index] = np.array(row, dtype=dtype)
        file.create_dataset("labels", data=np.array(LABELS, dtype=label_type), **storage)


def main():
    counting = np.arange(24).reshape(2, 3, 4)
    write_npy("fortran_big_endian_f2.npy", np.asfortranarray(counting.astype(">f2")))
    write_npy("version_2_big_endian_i8.npy", counting.astype(">i8"), (2, 0))
    write_npy("version_3_u2.npy", counting.astype("<u2"), (3, 0))

    write_shd("half.h5", "f2", "u2", "u2")
    write_shd("compressed.h5", "f4", "u1", ">i4", chunks=(2,), compression="gzip")
    write_shd("lzf.h5", "f4", "u1", "i8", chunks=(64,), maxshape=(None,), compression="lzf")
    write_shd("user_block.h5", "f8", "i8", "f4", userblock_size=1024)
    with h5py.File(HERE / "padded.h5", "w") as file:
        file["spikes/times"] = np.zeros((3, 4))
        file["spikes/units"] = np.zeros((3, 4), dtype="u2")

    tensors = {
        "flags": np.array([True, False, True]),
        "weight": counting.astype("f4") / 4,
        "count": np.array(-7, dtype="i8"),
        "nothing": np.zeros((0, 2)),
    }
    save_file(tensors, HERE / "foreign.safetensors", metadata={"note": 'say "µs"\n'})


if __name__ == "__main__":
    main()
