# This driver is built for an older Python than pyiceberg is.
channels: [conda-forge]
dependencies: [adbc-driver-postgresql, importlib_resources, pyarrow]
