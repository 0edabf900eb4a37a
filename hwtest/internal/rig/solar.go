//go:build linux

package rig

// SolarYear returns the file of a place's hourly sunlight.
func SolarYear(t T, place string) string { return dataSet(t, "solar/"+place+"_hourly.csv") }
