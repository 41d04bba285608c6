package catalog

// Batch is a set of conditions and the writes that depend on them. Of several
// writes to one key, the last counts.
type Batch struct {
	Checks []Check
	Writes []Write
}

// Check requires a key to have a version, or to be Absent.
type Check struct {
	Key     string
	Version Version
}

// Write puts Value at Key, or deletes Key.
type Write struct {
	Key    string
	Value  []byte
	Delete bool
}

// Check makes the batch depend on key still having version.
func (b *Batch) Check(key string, version Version) {
	b.Checks = append(b.Checks, Check{key, version})
}

// Put sets key. The caller must leave value unchanged afterwards.
func (b *Batch) Put(key string, value []byte) {
	b.Writes = append(b.Writes, Write{Key: key, Value: value})
}

// Delete removes key, if it exists.
func (b *Batch) Delete(key string) {
	b.Writes = append(b.Writes, Write{Key: key, Delete: true})
}

// Include adds another batch's checks and writes.
func (b *Batch) Include(other *Batch) {
	b.Checks = append(b.Checks, other.Checks...)
	b.Writes = append(b.Writes, other.Writes...)
}

// Empty reports whether the batch neither checks nor writes anything.
func (b *Batch) Empty() bool { return len(b.Checks) == 0 && len(b.Writes) == 0 }
