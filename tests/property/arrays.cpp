#include <doctest/doctest.h>

#include "core/elaborate/program.h"
#include "tests/support/differential.h"
#include "tests/support/random_arrays.h"

namespace pleat::test {

TEST_CASE("random array programs give the reference's result, with fusion and without") {
    std::map<std::string, size_t> seen;
    const std::vector<uint64_t> all = seeds(100);
    for (const uint64_t seed : all) {
        Random random(seed);
        const std::string text = random_array_program(random);
        INFO("seed ", seed, "\n", text);
        const auto size = [&](int most) { return random.one_in(25) ? 0 : random.between(1, most); };
        const std::vector<int64_t> length{size(random.one_in(3) ? 40 : 9)};
        const std::vector<int64_t> shape{size(4), size(random.one_in(8) ? 18 : 4)};
        Arrays inputs{{"xs", random_array(random, Elem::I32, length)},
                      {"ys", random_array(random, Elem::I32, length)}};
        inputs["grid"] = random_array(random, Elem::I32, shape);
        inputs["k"] = Array(Scalar{Elem::Index, random.between(0, 3)});
        // Small chunks let small arrays take the parallel paths.
        const int64_t chunk_work = random.pick<int64_t>({30, 100, 400, Pipeline().chunk_work});

        for (const bool fuses : {true, false}) {
            INFO(std::string(fuses ? "with fusion" : "without fusion"));
            Context context;
            Pipeline pipeline = parse_pipeline(context, make_source("random", text));
            pipeline.chunk_work = chunk_work;
            const Comparison result = compare_levels(
                pipeline, inputs,
                {fuses ? std::vector<std::string>() : std::vector<std::string>{"fuse"}, seed});
            CHECK(result.fault == "");
            if (result.refusal == "too much work" || !result.reference_failure.empty()) continue;
            CHECK(result.refusal == "");
            CHECK(result.failure == "");
            seen["ran"] += fuses ? 1 : 0;
            for (const char* event :
                 {"is fused into", "also kept", "fused beside", "at most once", "into the branches",
                  "is not fused", "each row at most once", "only moves elements",
                  "a column at a time", "is computed once"}) {
                seen[event] += std::ranges::any_of(result.remarks, [&](const Remark& each) {
                    return each.message.find(event) != std::string::npos;
                });
            }
        }
    }
    for (const auto& [event, count] : seen) MESSAGE(event, ": ", count, " of ", all.size());
    if (all.size() < 100) return;
    // Agreement means little if most programs fail, or fusion has no work to do.
    CHECK(seen["ran"] > all.size() * 2 / 3);
    CHECK(seen["is fused into"] > all.size() / 3);
    CHECK(seen["fused beside"] > all.size() / 40);
    CHECK(seen["is computed once"] > 0);
    CHECK(seen["each row at most once"] > 0);
    CHECK(seen["at most once"] > all.size() / 40);
}

}  // namespace pleat::test
