#pragma once

// The whole API.
#include <tracebraid/builtin.hpp>
#include <tracebraid/combine.hpp>
#include <tracebraid/cursor.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/intervals.hpp>
#include <tracebraid/kernel/blame.hpp>
#include <tracebraid/kernel/causes.hpp>
#include <tracebraid/kernel/checkpoints.hpp>
#include <tracebraid/kernel/collect.hpp>
#include <tracebraid/kernel/raw_events.hpp>
#include <tracebraid/kernel/state.hpp>
#include <tracebraid/kernel/sync.hpp>
#include <tracebraid/listing.hpp>
#include <tracebraid/open.hpp>
#include <tracebraid/open_live.hpp>
#include <tracebraid/ordered_records.hpp>
#include <tracebraid/output.hpp>
#include <tracebraid/pass.hpp>
#include <tracebraid/profile.hpp>
#include <tracebraid/spans.hpp>
#include <tracebraid/stacks.hpp>
#include <tracebraid/symbols.hpp>
#include <tracebraid/text.hpp>
