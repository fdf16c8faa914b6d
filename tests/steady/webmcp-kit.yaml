# Healthy pages whose work ends at no fixed moment. `make soak` repeats them under load.
site: site
