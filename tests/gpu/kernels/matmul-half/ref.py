import numpy as np

width = 2 * int(np.load("pairs.npy"))
a = np.load("a.npy").astype(np.float64)
b = np.load("b.npy").astype(np.float64)
assert a.shape == (24, 16, 2)
np.save("c.npy", (b.reshape(-1, width) @ a.reshape(-1, width).T).T)
