#include <doctest/doctest.h>

#include <thread>

#include "backend/backend.h"
#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "passes/passes.h"
#include "runtime/internal.h"

namespace pleat {
namespace {

Pipeline lowered(Context& context, const std::string& text) {
    Compilation compilation(parse_pipeline(context, make_source("test", text)));
    run_passes(compilation, standard_passes(compilation.pipeline.level));
    return compilation.pipeline;
}

Arrays size(int64_t n) {
    return {{"n", Array(Scalar{Elem::Index, n})}};
}

const std::string nested_loops = R"(pipeline p(n: index) -> (out: i32[n, n]) {
    f[y, x] = i32(x * y)
    g[y, x] = f[y, x] + f[y, x + 1]
    out[y, x] = g[y, x] + g[y + 1, x]
}
schedule {
    out: parallel(y) parallel(x)
    g: compute_at(out.y)
    f: compute_root
})";

const std::string nested_tasks = R"(pipeline p(n: index) -> (out: i32[n, n]) {
    e[y, x] = i32(x * y)
    f[y, x] = e[y, x] + e[y, x + 1]
    g[y, x] = f[y, x] + f[y + 1, x]
    out[y, x] = g[y, x] + g[y + 1, x]
}
schedule {
    g: store_root compute_at(out.y) async
    f: store_root compute_at(out.y) async
    e: compute_at(f.y)
})";

std::atomic<int> allocations_left;
std::atomic<int> live_allocations;

}  // namespace

TEST_CASE("nested parallel loops work with any thread count, from several callers at once") {
    Context context;
    const Pipeline pipeline = lowered(context, nested_loops);
    const Arrays inputs = size(40);
    const Arrays expected = interpret(pipeline, inputs);
    const CompiledPipeline code(pipeline);
    for (const int threads : {1, 2, 8}) {
        pleat_set_threads(threads);
        std::array calls{prepare_call(pipeline, inputs), prepare_call(pipeline, inputs)};
        std::thread second([&] { code.run(inputs, calls[1]); });
        code.run(inputs, calls[0]);
        second.join();
        CHECK((calls[0].outputs == expected && calls[1].outputs == expected));
    }
}

TEST_CASE("a failure of any one allocation names the array and frees the rest") {
    Context context;
    const CompiledPipeline code(lowered(context, nested_loops));
    pleat_set_threads(4);
    pleat_set_allocator(
        [](size_t bytes) -> void* {
            if (allocations_left-- == 0) return nullptr;
            live_allocations++;
            return std::aligned_alloc(64, (bytes + 63) / 64 * 64);
        },
        [](void* memory) {
            live_allocations--;
            std::free(memory);
        });
    const CompiledPipeline with_tasks(lowered(context, nested_tasks));
    for (int failing = 0; failing < 8; failing++) {
        allocations_left = failing;
        CHECK_THROWS_WITH(with_tasks(size(6)), doctest::Contains("could not be allocated"));
        CHECK(live_allocations == 0);
    }
    for (int failing = 0; failing < 7; failing++) {
        allocations_left = failing;
        CHECK_THROWS_WITH(code(size(6)),
                          doctest::Contains(failing == 0 ? "'f' could not be allocated"
                                                         : "'g' could not be allocated"));
        CHECK(live_allocations == 0);
    }
    pleat_set_allocator(nullptr, nullptr);
}

TEST_CASE("storage whose size overflows is an error") {
    Context context;
    const CompiledPipeline code(
        lowered(context,
                "pipeline p(n: index) -> (out: i32[2]) {\n f[y, x] = i32(x)\n out[i] = f[i * n, i "
                "* n]\n}\nschedule { f: compute_root }"));
    CHECK_THROWS_WITH(code(size(int64_t{1} << 33)), doctest::Contains("'f' is too large"));
}

TEST_CASE("the interpreter catches what a wrong pass would make") {
    const auto run = [](const std::string& body) {
        Context context;
        interpret(parse_pipeline(
                      context,
                      make_source("test", "pipeline p(n: index) -> (out: index[n]) at loops {\n" +
                                              body + "\n}")),
                  size(4));
    };
    CHECK_THROWS_WITH(run("for i in 0..n + 1 { out[i] = i }"),
                      doctest::Contains("out of its bounds"));
    CHECK_THROWS_WITH(run("for i in 1..n { out[i] = i }"), doctest::Contains("never written"));
    CHECK_THROWS_WITH(run("for i in 0..n parallel { out[i] = i; out[0] = 0 }"),
                      doctest::Contains("race"));
    CHECK_THROWS_WITH(
        run("realize f: index[0..n] folded(0, 2) {\nfor i in 0..n { f[i] = i; out[i] = f[0] }\n}"),
        doctest::Contains("holds another element"));
}

}  // namespace pleat
