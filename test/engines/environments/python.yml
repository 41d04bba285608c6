# What analysts read tables with. Spark needs Java 17 on PATH.
channels: [conda-forge]
dependencies: [python=3.13, asyncpg, libarrow-flight, pandas, polars, psycopg, pyarrow, pyiceberg, pyspark, sqlalchemy]
