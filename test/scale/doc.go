// Package scale measures what many partitions and connections cost a broker that has nothing to do.
package scale
