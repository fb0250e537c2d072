"""The multi-index against FAISS, on SIFT descriptors from a folder of videos."""
