"""FAISS on the same keys, one query at a time on one thread. Prints its quickest index that has the wanted recall."""

import json
import sys
import time

import faiss
import numpy as np

given, wanted = np.load(sys.argv[1]), float(sys.argv[2])
keys, queries, truth = given["keys"].astype(np.float32), given["queries"].astype(np.float32), given["truth"]
faiss.normalize_L2(keys)
faiss.normalize_L2(queries)
cells, found = 2 ** round(np.log2(2 * len(keys) ** 0.5)), []
for kind in (f"IVF{cells},SQ8", f"IVF{cells},PQ{keys.shape[1] // 2}x4fs,RFlat"):
    faiss.omp_set_num_threads(2)
    index = faiss.index_factory(keys.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.train(keys[:: max(len(keys) // (cells * 48), 1)])
    index.add(keys)
    faiss.omp_set_num_threads(1)
    for more in ("", ",k_factor_rf=2") if "RFlat" in kind else ("",):
        for probes in sorted({round(1.2**power) for power in range(30)}):
            faiss.ParameterSpace().set_index_parameters(index, f"nprobe={probes}{more}")
            began = time.thread_time()
            ids = [index.search(query[None], truth.shape[1])[1][0] for query in queries]
            seconds = (time.thread_time() - began) / len(queries)
            if np.mean([np.isin(ours, true).mean() for ours, true in zip(ids, truth, strict=True)]) >= wanted:
                found.append((seconds, f"{kind} with nprobe={probes}{more}"))
                break
print(json.dumps(min(found)))
