package strategy_test

import (
	"crypto/rand"
	"errors"
	"testing"

	"github.com/snapfs-go/snapfs/strategy"
)

func TestStrategiesAndDriversShareTheirNames(t *testing.T) {
	type driver struct{ strategy.Driver }
	type nine struct{ strategy.Strategy }
	// The registry is the process's, so each run needs new names.
	first, second := rand.Text(), rand.Text()
	for i, c := range []struct{ got, want error }{
		{strategy.RegisterDriver(first, nil), strategy.ErrInvalid},
		{strategy.RegisterDriver("a/b", driver{}), strategy.ErrInvalid},
		{strategy.RegisterDriver(strategy.Overlay, driver{}), strategy.ErrExists},
		{strategy.RegisterDriver(first, driver{}), nil},
		{strategy.Register(first, nine{}), strategy.ErrExists},
		{strategy.Register(second, nine{}), nil},
		{strategy.RegisterDriver(second, driver{}), strategy.ErrExists},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("call %d gave %v; want %v", i, c.got, c.want)
		}
	}
	if strategy.RegisteredDrivers()[first] == nil || strategy.Registered()[first] != nil {
		t.Error("a driver must be listed among the drivers alone")
	}
}
