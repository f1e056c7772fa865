# A Dask scheduler that is already running. Copy this file and edit it; paths are relative to it.
cluster: scheduler
address: tcp://127.0.0.1:8786
# file: scheduler.json                                        # in place of the address
# tls: {ca_file: ca.pem, cert: client.pem, key: client.key}   # needed beyond loopback
