// Package events tests publishing and reading over HTTP, triggers, jobs and
// their examples through whole brokers. test/cluster has them under faults.
package events
