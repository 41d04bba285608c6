"""Spark's Iceberg runtime is in no registry that the tests use, so Spark reads the files that a snapshot names."""

import os
import pathlib
import sys
import tempfile

from pyspark.sql import SparkSession

from expected import SITES, compare, load_catalog, relations

os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
settings = {
    "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.session.timeZone": "UTC", "spark.sql.codegen.wholeStage": "false",
    "spark.local.dir": tempfile.mkdtemp(), "spark.sql.warehouse.dir": tempfile.mkdtemp(), "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}
spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()

for site in SITES:
    for relation in relations(site):
        if relation[1] in ("kinds", "empty"):  # Spark's own reader has no TIME
            continue
        table, folder = load_catalog(site).load_table(relation), pathlib.Path(tempfile.mkdtemp())
        for task in table.scan().plan_files():  # nor has this Spark a client for S3
            with table.io.new_input(task.file.file_path).open() as stored:
                (folder / os.path.basename(task.file.file_path)).write_bytes(stored.read())
        rows = spark.read.option("mergeSchema", "true").parquet(str(folder)).collect()
        compare(site, relation, [row.asDict(recursive=True) for row in rows])
