package dir

// WithoutAsyncIO calls do with only a context that the kernel does not know, as when it has refused to make one.
func WithoutAsyncIO(do func()) {
	defer func(working chan *readQueue) { readQueues = working }(readQueues)
	readQueues = make(chan *readQueue, 1)
	readQueues <- &readQueue{context: 1}
	do()
}
