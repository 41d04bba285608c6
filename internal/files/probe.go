package files

import "context"

// Probe reads the store's identity, to show that the store can be reached.
func (m *Manager) Probe(ctx context.Context) error {
	file, err := m.store.Open(ctx, labelName(m.clusterID), 0)
	if err != nil {
		return err
	}
	return file.Close()
}
