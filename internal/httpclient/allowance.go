package httpclient

// ConnectionAllowance is what looking up a host, and opening and closing a connection, are taken to cost in bytes.
const ConnectionAllowance = connectionBytes + lookupBytes

// OnWire is what n bytes of any TCP stream are taken to cost, so that other protocols count as this client does.
func OnWire(n int) int64 { return onWire(n) }
