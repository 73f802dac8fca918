import numpy as np

x = np.load("x.npy").astype(np.float64)
np.save("norm.npy", np.sqrt(np.sum(x * x)))
