# CSV with a header, from standard input. For rows that come over a socket or a topic,
# name the columns: parse: {format: csv, columns: [station, time, celsius]}
#
#   penstock pipeline run csv.yaml < samples/weather.csv
source:
  file: "-"
stages:
  - parse: csv
  - compute:
      fahrenheit: 'celsius == nil ? nil : celsius * 9 / 5 + 32'
  - key: station
output:
  topic: weather
  table: true
