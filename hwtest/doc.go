// Package hwtest holds black-box tests of the built binary, against real brokers, DuckDB and
// emulated processors. They carry the integration build tag: run `make integration`.
//
// They wait on conditions and never assert how long something takes. It offers no API.
package hwtest
