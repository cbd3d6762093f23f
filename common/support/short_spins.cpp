#include <cstdlib>

namespace {

// By default an idle OpenMP thread spins for milliseconds. On a busy machine it then takes the core from the
// thread that it waits for, at every barrier. The run-time reads this only once, before main.
[[gnu::constructor(101)]] void shorten_spins() {
  if (std::getenv("OMP_WAIT_POLICY") == nullptr) setenv("GOMP_SPINCOUNT", "4000", 0);
}

}  // namespace
