# Rows of CSV from standard input.
#
#   penstock pipeline run csv.yaml < samples/weather.csv
source:
  file: "-"
stages:
  - parse:
      format: csv
      columns: [station, time, celsius]
  - compute:
      fahrenheit: 'celsius == nil ? nil : celsius * 9 / 5 + 32'
  - key: station
output:
  topic: weather
  table: true
