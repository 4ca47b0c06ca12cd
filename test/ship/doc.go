// Package ship checks what users are given: the archives, an install from a clone, the docs and the examples.
// Its tests need the tag ship, and Linux. Run them with "make test-docs" and "make test-dist".
package ship
