#include "tests/support/differential.h"

#include <algorithm>
#include <utility>

#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "core/syntax/print.h"
#include "passes/passes.h"

namespace pleat::test {
namespace {

int32_t& element(const pleat_window& window, int64_t coordinate) {
    return static_cast<int32_t*>(
        window.data)[(coordinate - window.dimensions[0].min) * window.dimensions[0].stride];
}

// out[x] = in[x] + in[x + 1] * factor, for one dimension of i32.
int weigh_pairs(const pleat_window* windows) {
    const auto factor = static_cast<uint32_t>(*static_cast<const int64_t*>(windows[1].data));
    const pleat_dimension range = windows[2].dimensions[0];
    for (int64_t x = range.min; x < range.min + range.extent; x++) {
        element(windows[2], x) =
            static_cast<int32_t>(element(windows[0], x) + element(windows[0], x + 1) * factor);
    }
    return 0;
}

const Externs externs{{"weigh_pairs", weigh_pairs},
                      {"always_fails", [](const pleat_window*) { return 7; }}};

struct Outcome {
    Arrays outputs;
    std::string failure;
};

template <typename Run>
Outcome outcome_of(Run run) {
    try {
        return {run(), ""};
    } catch (const Error& error) {
        return {{}, error.diagnostics()[0].message};
    }
}

// What the interpreter says when it catches the compiler out, and not the program.
bool is_miscompile(const std::string& failure, bool has_bounds_checks) {
    const auto says = [&](const char* text) { return failure.find(text) != std::string::npos; };
    return says("never written") || says("in a race") || says("holds another") ||
           (has_bounds_checks && says("], out of its bounds")) || says("at position") ||
           says("too large for the interpreter") || says("deadlock");
}

}  // namespace

Array random_array(Random& random, Elem elem, const std::vector<int64_t>& shape) {
    Array array(elem, shape);
    for (size_t i = 0; i < array.size(); i++)
        array.set(i, *convert({Elem::Index, elem == Elem::Bool ? random.between(0, 1)
                                                               : random.between(-99, 250)},
                              elem));
    return array;
}

Comparison compare_levels(const Pipeline& source, const Arrays& inputs,
                          const ComparisonOptions& options) {
    Comparison result;
    const Outcome reference = outcome_of([&] { return interpret(source, inputs, {externs}); });
    result.reference_failure = reference.failure;
    result.outputs = reference.outputs;

    bool has_bounds_checks = false;
    // Only a pass that adds checks may make a program fail, and no pass may make it stop failing.
    bool has_failed = false;
    const auto judge = [&](const std::string& stage, const Outcome& outcome) {
        const bool fails = !outcome.failure.empty();
        const bool adds_checks = stage == "build_loops" || stage == "check_bounds" ||
                                 stage == "check_overflow" || stage == "fold_storage" ||
                                 stage == "ring_buffers" || stage == "flatten";
        const bool may_differ = !reference.failure.empty() || (adds_checks && !has_failed);
        if (!result.fault.empty()) return;
        if (fails && is_miscompile(outcome.failure, has_bounds_checks) && reference.failure.empty())
            result.fault = stage + ": " + outcome.failure;
        if (fails != has_failed && !may_differ)
            result.fault = stage + (fails ? " fails: " + outcome.failure : " does not fail");
        if (!fails && reference.failure.empty() && outcome.outputs != reference.outputs)
            result.fault = stage + " gives another result";
        has_failed = fails;
    };

    Compilation compilation(source);
    std::vector<Pass> passes = standard_passes(source.level);
    std::erase_if(passes, [&](const Pass& pass) {
        return std::ranges::count(options.without, pass.name) > 0;
    });
    Term last;
    uint64_t interleavings = options.quick.value_or(0);
    const auto after = [&](const Pass& pass, double /*seconds*/) {
        has_bounds_checks |= pass.name == "check_bounds";
        const bool reads_back = !options.quick || &pass == &passes[*options.quick % passes.size()];
        const std::string text = result.ir[pass.name] =
            reads_back || &pass == &passes.back() ? to_string(compilation.pipeline) : "";
        if (std::exchange(last, compilation.pipeline.body) == compilation.pipeline.body &&
            pass.name != "check_bounds")
            return;
        const int64_t limit = options.quick && pass.name == "build_loops" ? 12'000 : INT64_MAX;
        judge(pass.name, outcome_of([&] {
                  return interpret(compilation.pipeline, inputs,
                                   {externs, limit, seeded_chooser(interleavings++)});
              }));
        if (!result.fault.empty()) throw std::logic_error(result.fault);
        if (!reads_back) return;
        Context context;
        judge("the text of " + pass.name, outcome_of([&] {
                  return interpret(parse_pipeline(context, make_source("ir", text)), inputs,
                                   {externs});
              }));
    };
    try {
        run_passes(compilation, passes, {true, after});
        for (const bool counts : {false, true}) {
            if (counts && options.quick) break;
            const CompiledPipeline code(compilation.pipeline, {externs, counts});
            for (const int threads : {1, 8, 2}) {
                pleat_set_threads(threads);
                const Outcome outcome = outcome_of([&] { return code(inputs); });
                judge("the machine code", outcome);
                result.failure = outcome.failure;
            }
            result.counts = code.counts();
        }
    } catch (const TooMuchWork&) {
        result.refusal = "too much work";
    } catch (const Error& error) {
        result.refusal = error.what();
    } catch (const std::logic_error& error) {
        result.fault = error.what();
    }
    result.remarks = compilation.remarks;
    return result;
}

}  // namespace pleat::test
