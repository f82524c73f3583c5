"""The default tracker: an HMM over the latest blocks, and reclustering every second."""
