#include "tests/support/differential.h"

#include <algorithm>
#include <utility>

#include "core/elaborate/program.h"
#include "core/interpret/interpreter.h"
#include "core/syntax/print.h"
#include "core/term/wide_index.h"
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
    Location where = {};
};

template <typename Run>
Outcome outcome_of(Run run) {
    try {
        return {run(), ""};
    } catch (const Error& error) {
        return {{}, error.diagnostics()[0].message, error.diagnostics()[0].where};
    }
}

bool says(const std::string& failure, std::initializer_list<const char*> phrases) {
    return std::ranges::any_of(
        phrases, [&](const char* each) { return failure.find(each) != std::string::npos; });
}

// The refusals at run time that the manual lists: a box around what is read that leaves an input,
// a scale that gives a coordinate no bounds, and a directive whose number turns out not to serve.
bool is_documented(const std::string& stage, const std::string& failure) {
    if (stage == "build_loops")
        return says(failure,
                    {"], out of its bounds", "the factor that splits", "have no bounds: a float"});
    if (stage == "fold_storage") return says(failure, {"the fold of"});
    if (stage == "ring_buffers") return says(failure, {"ring of"});
    return stage == "flatten" && says(failure, {"would wrap around"});
}

// Holds each stage of lowering to what the program gives as written.
class Referee {
public:
    Referee(const Pipeline& source, const Arrays& inputs) : source_(source), inputs_(inputs) {
        written = expected_ = with_bits(64);
        // What simplifying removes cannot overflow, but the result must then be the exact one.
        if (says(written.failure, {"overflow"})) expected_ = with_bits(widest_index);
    }

    Outcome written;

    // Empty if there is no fault.
    std::string fault_in(const std::string& stage, const Outcome& outcome) {
        const std::string earlier = std::exchange(failure_, outcome.failure);
        has_bounds_checks_ |= stage == "check_bounds";
        if (!expected_.failure.empty()) return "";
        if (failure_.empty() && outcome.outputs != expected_.outputs)
            return stage + " gives another result";
        // A stop for overflow may come and go with the arithmetic that is left.
        if (says(failure_, {"overflow"}) && !with_bits(61).failure.empty()) return "";
        if (failure_.empty())
            return earlier.empty() || says(earlier, {"overflow"}) ? "" : stage + " does not fail";
        // Storage is a box, which between far coordinates no memory holds.
        if (stage == "build_loops" && says(failure_, {"too large for the interpreter"}) &&
            says(with_bits(24).failure, {"overflow"}))
            throw TooMuchWork();
        const bool is_caught_out =
            says(failure_, {"never written", "in a race", "holds another", "at position",
                            "too large for the interpreter", "deadlock"}) ||
            (has_bounds_checks_ && says(failure_, {"], out of its bounds"}));
        if (is_caught_out || (earlier.empty() && !is_documented(stage, failure_)))
            return stage + " fails: " + failure_;
        return "";
    }

private:
    Outcome with_bits(int bits) const {
        return outcome_of(
            [&] { return interpret(source_, inputs_, {.externs = externs, .index_bits = bits}); });
    }

    const Pipeline& source_;
    const Arrays& inputs_;
    Outcome expected_;
    std::string failure_;
    bool has_bounds_checks_ = false;
};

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
    Referee referee(source, inputs);
    result.reference_failure = referee.written.failure;
    result.outputs = referee.written.outputs;
    const auto judge = [&](const std::string& stage, const Outcome& outcome) {
        if (result.fault.empty()) result.fault = referee.fault_in(stage, outcome);
    };

    Compilation compilation(source);
    compilation.target = options.target;
    compilation.target.has_masks |= options.quick.value_or(0) % 2 == 1;
    std::vector<Pass> passes = standard_passes(source.level);
    std::erase_if(passes, [&](const Pass& pass) {
        return std::ranges::count(options.without, pass.name) > 0;
    });
    Term last;
    uint64_t interleavings = options.quick.value_or(0);
    const auto after = [&](const Pass& pass, double /*seconds*/) {
        const bool reads_back = !options.quick || &pass == &passes[*options.quick % passes.size()];
        const std::string text = result.ir[pass.name] =
            reads_back || &pass == &passes.back() ? to_string(compilation.pipeline) : "";
        if (std::exchange(last, compilation.pipeline.body) == compilation.pipeline.body &&
            pass.name != "check_bounds")
            return;
        const int64_t limit = options.quick && pass.name == "build_loops" ? 12'000 : INT64_MAX;
        judge(pass.name, outcome_of([&] {
                  return interpret(compilation.pipeline, inputs,
                                   {externs, limit, seeded_chooser(interleavings++), widest_index});
              }));
        if (!result.fault.empty()) throw std::logic_error(result.fault);
        if (!reads_back) return;
        Context context;
        judge("the text of " + pass.name, outcome_of([&] {
                  return interpret(parse_pipeline(context, make_source("ir", text)), inputs,
                                   {.externs = externs, .index_bits = widest_index});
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
                result.at_fault = outcome.where;
            }
            result.counts = code.counts();
        }
    } catch (const TooMuchWork&) {
        result.refusal = "too much work";
    } catch (const Error& error) {
        result.refusal = error.what();
        result.at_fault = error.diagnostics()[0].where;
    } catch (const std::logic_error& error) {
        result.fault = error.what();
    }
    result.remarks = compilation.remarks;
    return result;
}

}  // namespace pleat::test
