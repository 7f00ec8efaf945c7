#include <doctest/doctest.h>

#include "core/elaborate/program.h"
#include "tests/support/differential.h"
#include "tests/support/random_indices.h"

namespace pleat::test {
namespace {

Comparison compared_on_extremes(const std::string& text, Random& random, uint64_t seed) {
    Context context;
    const Pipeline pipeline = parse_pipeline(context, make_source("random", text));
    const Arrays inputs = extreme_inputs(random, pipeline);
    std::string given;
    for (const auto& [name, array] : inputs) given += name + "=" + to_string(array) + " ";
    INFO("seed ", seed, "\n", text, given);
    Comparison result = compare_levels(pipeline, inputs, {{}, seed});
    CHECK(result.fault == "");
    return result;
}

bool ran_wide(const Comparison& result) {
    return result.fault.empty() && result.refusal.empty() && result.failure.empty() &&
           result.ir.at("lower_arithmetic").find("index.wide") != std::string::npos;
}

}  // namespace

TEST_CASE("on extreme values compiled code gives the reference's result, or stops near the limit") {
    std::map<std::string, size_t> seen;
    const std::vector<uint64_t> all = seeds(300);
    for (const uint64_t seed : all) {
        Random random(seed);
        const Comparison result = compared_on_extremes(random_index_program(random), random, seed);
        if (!result.fault.empty() || !result.refusal.empty()) continue;
        const bool overflows = result.reference_failure.find("overflow") != std::string::npos;
        const bool stops = result.failure.find("overflow") != std::string::npos;
        seen[overflows ? (stops ? "both stop" : "only the reference stops")
                       : (stops ? "only compiled code stops" : "ran")]++;
        seen["ran with wide arithmetic"] += ran_wide(result);
    }
    for (const auto& [event, count] : seen) MESSAGE(event, ": ", count, " of ", all.size());
    if (all.size() < 300) return;
    CHECK(seen["ran"] > all.size() / 2);
    CHECK(seen["ran with wide arithmetic"] > all.size() / 5);
    CHECK(seen["both stop"] > all.size() / 20);
    CHECK(seen["only compiled code stops"] < all.size() / 20);
}

TEST_CASE("vector accesses reach the right lanes when their positions need wide arithmetic") {
    size_t wide = 0;
    const std::vector<uint64_t> all = seeds(100);
    for (const uint64_t seed : all) {
        Random random(seed);
        wide += ran_wide(compared_on_extremes(random_lane_program(random), random, seed));
    }
    CHECK(wide > all.size() / 2);
}

}  // namespace pleat::test
