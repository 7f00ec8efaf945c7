#include <doctest/doctest.h>

#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "tests/support/differential.h"
#include "tests/support/random_pipeline.h"

namespace pleat::test {
namespace {

Comparison compared(const std::string& text, Random& random, uint64_t seed) {
    Context context;
    const std::vector<int64_t> shape{random.between(1, 11), random.between(1, 13)};
    Arrays inputs{{"src", random_array(random, Elem::I32, shape)}};
    inputs["p"] = Array(Scalar{Elem::Index, random.between(1, 3)});
    return compare_levels(parse_pipeline(context, make_source("random", text)), inputs, {{}, seed});
}

bool has_remark(const Comparison& result, const char* event) {
    return std::ranges::any_of(result.remarks, [&](const Remark& each) {
        return each.message.find(event) != std::string::npos;
    });
}

}  // namespace

TEST_CASE("random pipelines give the reference's result after every pass and as machine code") {
    constexpr std::array directives{"predicate",  "shift_inwards", "round_up",       "fuse(",
                                    "specialize", "rfactor",       "compute_inline", "(q in"};
    std::map<std::string, size_t> seen;
    const std::vector<uint64_t> all = seeds(300);
    for (const uint64_t seed : all) {
        Random random(seed);
        const std::string text = random_pipeline(random);
        INFO("seed ", seed, "\n", text);
        const Comparison result = compared(text, random, seed);
        CHECK(result.fault == "");
        seen["async refused"] += result.refusal.find("cannot be async") != std::string::npos;
        if (!result.fault.empty() || !result.refusal.empty() || !result.failure.empty()) continue;
        seen["ran"]++;
        for (const char* event : {"slides forward", "slides backward", "iterations early",
                                  "is folded by", "runs beside", "a ring", "known in advance",
                                  "head and tail", "values of", "loop inside it"}) {
            seen[event] += has_remark(result, event);
        }
        for (const char* word : directives) seen[word] += text.find(word) != std::string::npos;
        seen["vectors"] += result.ir.at("lower_arithmetic").find("ramp") != std::string::npos;
    }
    for (const auto& [event, count] : seen) MESSAGE(event, ": ", count, " of ", all.size());
    if (all.size() < 300) return;
    // Agreement means little if most programs are refused, or no pass has work to do.
    CHECK(seen["ran"] > all.size() * 2 / 3);
    CHECK(seen["slides forward"] > all.size() / 10);
    CHECK(seen["is folded by"] > all.size() / 10);
    CHECK(seen["runs beside"] > all.size() / 10);
    for (const char* rarer :
         {"a ring", "known in advance", "head and tail", "values of", "loop inside it"})
        CHECK_MESSAGE(seen[rarer] > all.size() / 100, rarer);
    for (const char* word : directives) CHECK_MESSAGE(seen[word] > all.size() / 100, word);
    CHECK(seen["vectors"] > all.size() / 10);
}

TEST_CASE("an input that is just large enough is not refused, whatever the schedule") {
    size_t ran = 0;
    const std::vector<uint64_t> all = seeds(100);
    for (const uint64_t seed : all) {
        Random random(seed);
        const std::string text = random_pipeline(random, Reads::Far);
        Context context;
        const Pipeline pipeline = parse_pipeline(context, make_source("random", text));
        const std::vector<int64_t> shape{random.between(1, 5), random.between(1, 9)};
        Arrays inputs{{"src", random_array(random, Elem::I32, shape)}};
        inputs["p"] = Array(Scalar{Elem::Index, random.between(1, 3)});
        const auto is_too_short = [&](int64_t length) {
            inputs["far"] = Array(Elem::I32, {length});
            try {
                return interpret(pipeline, inputs).empty();
            } catch (const Error&) {
                return true;
            }
        };
        std::vector<int64_t> lengths(511);
        std::iota(lengths.begin(), lengths.end(), 0);
        const int64_t least = std::ranges::partition_point(lengths, is_too_short) - lengths.begin();
        inputs["far"] = random_array(random, Elem::I32, {least});
        INFO("seed ", seed, ": src is ", shape.front(), " by ", shape.back(),
             ", p = ", to_string(inputs["p"]), ", length = ", least, "\n", text);
        const Comparison result = compare_levels(pipeline, inputs, {{}, seed});
        CHECK(result.fault == "");
        ran += result.refusal.empty() && result.failure.empty();
    }
    MESSAGE("ran: ", ran, " of ", all.size());
    CHECK(ran > all.size() / 2);
}

TEST_CASE("stages that are computed inside slid stages give the reference's result") {
    size_t slid = 0;
    const std::vector<uint64_t> all = seeds(80);
    for (const uint64_t seed : all) {
        Random random(seed);
        const std::string text = random_pipeline(random, Reads::Clamped, Placement::Nested);
        INFO("seed ", seed, "\n", text);
        const Comparison result = compared(text, random, seed);
        CHECK(result.fault == "");
        slid += result.refusal.empty() && has_remark(result, "slides forward");
    }
    CHECK(slid > all.size() / 10);
}

}  // namespace pleat::test
