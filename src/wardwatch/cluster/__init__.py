"""Heavy batch work on Dask."""
