#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>

#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "core/syntax/print.h"
#include "passes/passes.h"
#include "rulegen/prove/behaviours.h"

namespace pleat {
namespace {

Arrays size(int64_t n) {
    return {{"n", Array(Scalar{Elem::Index, n})}};
}

struct Exploration {
    std::set<std::string> outcomes;
    int interleavings = 0;
};

Exploration explore(const Pipeline& pipeline, int64_t n) {
    Exploration all;
    for_each_interleaving([&](const Chooser& chooser) {
        all.interleavings++;
        try {
            all.outcomes.insert(
                to_string(interpret(pipeline, size(n), {{}, INT64_MAX, chooser}).at("out")));
        } catch (const Error& error) {
            all.outcomes.insert(error.diagnostics()[0].message);
        }
    });
    return all;
}

Pipeline diamond(Context& context, const std::string& schedule) {
    return parse_pipeline(context, make_source("test", R"(pipeline p(n: index) -> (out: index[n]) {
    a[y] = y * y
    b[y] = a[y] + a[y + 1]
    out[y] = a[y] * 100 + b[y]
}
schedule {
)" + schedule + "\n}"));
}

Pipeline lowered(const Pipeline& source) {
    Compilation compilation(source);
    run_passes(compilation, standard_passes());
    return compilation.pipeline;
}

bool says(const Exploration& exploration, std::string_view text) {
    return std::ranges::all_of(exploration.outcomes, [&](const std::string& each) {
        return each.find(text) != std::string::npos;
    });
}

const std::string ring_of_two = "a: compute_at(out.y) hoist_storage(root) ring(2) async";

}  // namespace

TEST_CASE("every interleaving is explored once") {
    Context context;
    const Pipeline pipeline = parse_pipeline(context, make_source("test", R"(
pipeline p(n: index) -> (out: index[1]) at loops {
    semaphore s = 0 {
        fork { for i in 0..n { release(s, 1) } } and { for i in 0..n { release(s, 1) } }
    }
    out[0] = 0
})"));
    CHECK(explore(pipeline, 3).interleavings == 20);
    CHECK(explore(pipeline, 4).interleavings == 70);
}

TEST_CASE("small async programs give the reference's result in every interleaving") {
    const std::string slid = "store_root compute_at(out.y)";
    std::vector<std::pair<std::string, int64_t>> schedules{
        {fmt::format("a: {} async", slid), 4},
        {fmt::format("a: {0}\nb: {0} async", slid), 2},
        {fmt::format("a: compute_at(out.y)\nb: {} async", slid), 2},
        {fmt::format("a: {0} fold(y, 4) async\nb: {0} fold(y, 1) async", slid), 1},
        {fmt::format("out: split(y, yo, y, 2)\na: {} async", slid), 4},
        {"a: async\nb: async", 2},
    };
    for (int slots = 1; slots <= 5; slots++)
        schedules.emplace_back(
            fmt::format("a: compute_at(out.y) hoist_storage(root) ring({}) async", slots),
            slots > 3 ? 4 : 5);
    for (const auto& each : schedules) {
        INFO(each.first);
        Context context;
        const Pipeline source = diamond(context, each.first);
        const Exploration all = explore(lowered(source), each.second);
        CHECK(all.outcomes == explore(source, each.second).outcomes);
        CHECK(all.interleavings > 1);
    }
}

TEST_CASE("the interpreter catches any one acquire that is removed, and any one release") {
    Context context;
    const Pipeline sound = lowered(diamond(context, ring_of_two));
    const auto without = [&](Term removed) {
        Pipeline broken = sound;
        broken.body = transform(sound.body, removed.op(), [&](Term each) {
            if (each[0] != removed[0]) return each;
            return each.is(Op::Acquire) ? each.last() : nothing(context);
        });
        return explore(broken, 3);
    };
    REQUIRE(find_all(sound.body, Op::Acquire).size() >= 2);
    for (const Term each : find_all(sound.body, Op::Acquire)) CHECK(says(without(each), "'a' is "));
    for (const Term each : find_all(sound.body, Op::Release))
        CHECK(says(without(each), "deadlock"));
}

TEST_CASE("the interpreter catches a ring's semaphore that starts too high") {
    Context context;
    Pipeline broken = lowered(diamond(context, ring_of_two));
    broken.body = transform(broken.body, Op::Semaphore, [](Term each) {
        return each[1].is_constant(2) ? with_operand(each, 1, like(each[1], 3)) : each;
    });
    CHECK(says(explore(broken, 3), "'a' is in a race"));
}

TEST_CASE("an iteration of a parallel loop is seen to wait for another, and not for a third task") {
    Context context;
    const auto waits = [&](std::string_view statement) {
        const std::string text = fmt::format(
            "pipeline p() -> (out: index[1]) at loops {{ semaphore s = 1 {{ {} }}; out[0] = 0 }}",
            statement);
        return has_waiting_iterations(parse_pipeline(context, make_source("test", text)));
    };
    CHECK(waits("for i in 0..2 parallel { acquire s, 1 { release(s, 1) } }"));
    CHECK(!waits("for i in 0..2 { acquire s, 1 { release(s, 1) } }"));
    CHECK(!waits("for i in 0..2 parallel { release(s, 1); acquire s, 1 { } }"));
    CHECK(
        !waits("fork { release(s, 9) } and { for i in 0..2 parallel { acquire s, 4 { release(s, 0) "
               "} } }"));
}

}  // namespace pleat
