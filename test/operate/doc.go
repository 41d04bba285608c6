// Package operate tests what an operator sees: the console in a browser, the metrics in Prometheus, and the doctor's findings.
package operate
