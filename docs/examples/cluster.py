from dask.distributed import Client, LocalCluster

import gibbsym as gs

if __name__ == "__main__":
    sample = gs.read_sample("bell.json")
    candidates = [a + b for a in "XYZ" for b in "XYZ"]
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        result = gs.search(candidates, sample, client.get_executor())
    assert result.best.names == gs.search(candidates, sample).best.names
