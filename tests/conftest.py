import os

# The tests run in two processes, whose small matrices gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
