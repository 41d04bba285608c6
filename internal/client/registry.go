package client

// RegistryURL returns the address of the server's schema registry.
func (c *Client) RegistryURL() string { return c.base + "/registry" }
