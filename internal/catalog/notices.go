package catalog

// MaxNoticeBytes is the size of the largest notice.
const MaxNoticeBytes = 4096

// Shared is a catalog that several brokers can have open. Its notices tell
// them sooner what they would find out by reading. They are only hints: any
// may be lost, late or repeated.
type Shared interface {
	Catalog
	// Announce sends a notice to the other brokers, without waiting.
	Announce(notice []byte)
	// Listen passes other brokers' notices to handle, which must be quick, until stop is called.
	Listen(handle func(notice []byte)) (stop func())
}
