// Package planner decides what work to do when, from numbers alone: it predicts
// the changes to come, prices a plan's work, and picks paces and states to keep.
//
// It is pure: no clock, no I/O, no randomness. All that it gives are estimates,
// which may change what a refresh costs and never what it yields.
package planner
