package ivm

import "github.com/crocoedge/crocoedge/ivm/internal/aggfunc"

// ModerateMax is the size of number of which Partial.Moderate speaks.
const ModerateMax = aggfunc.ModerateMax
