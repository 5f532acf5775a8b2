#include "bench/time_sum.hpp"

TRACEBRAID_PLUGIN(registry) { registry.add_ordered<TimeSum>("plugin", ""); }
