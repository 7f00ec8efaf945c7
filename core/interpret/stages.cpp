// Interprets a program as written: each value of a stage is computed when it is first wanted. There
// are no regions and no schedule here, so a mistake in those cannot be shared with the compiler.
#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <utility>

#include "core/interpret/array_evaluator.h"
#include "core/interpret/machine.h"
#include "core/term/canonical.h"

namespace pleat {
namespace {

template <typename Value>
using PointMap = std::unordered_map<Point, Value, boost::hash<Point>>;
using Parts = std::vector<Scalar>;

// Remembers values in runs along the last dimension, which is far smaller than an entry for each.
class SparseArray {
public:
    // Its `elem` is `None` until it is set.
    Scalar& at(Point point, size_t part) {
        const int64_t last = point.empty() ? 0 : point.back();
        if (!point.empty()) point.back() = floor_div<int64_t>(last, run);
        point.push_back(static_cast<int64_t>(part));
        return runs_[std::move(point)][floor_mod<int64_t>(last, run)];
    }

private:
    static constexpr int run = 32;
    PointMap<std::array<Scalar, run>> runs_;
};

struct Update {
    Define define;
    std::vector<size_t> pure_dimensions;
    // For each value of the plain coordinates that has been run, what it wrote.
    PointMap<PointMap<Parts>> written;
};

struct Stage {
    Define first;
    SparseArray known;
    std::vector<Update> updates;
};

class StageMachine : public Machine {
public:
    using Machine::Machine;

    Arrays run() {
        for (const Term array : find_all(pipeline_.body, Op::Whole)) {
            if (pipeline_.is_input(variable_of(array)))
                arrays_.bind(
                    array,
                    {{},
                     std::make_shared<Array>(inputs_.at(std::string(variable_of(array).name())))});
        }
        for (const Term item : list_operands(Op::Block, pipeline_.body)) {
            if (item.is(Op::Define)) {
                add(Define::of(item));
            } else {
                item.is(Op::Emit) ? emit(item) : arrays_.run(item);
            }
        }
        for (const Parameter& output : pipeline_.outputs) {
            if (!stages_.contains(output.variable)) continue;
            const std::vector<Term> parts = part_variables(output.variable);
            for (size_t part = 0; part < parts.size(); part++) {
                Array& array = call_.outputs.at(argument_name(parts[part]));
                size_t position = 0;
                for_each_point(Point(array.shape().size()), array.shape(), [&](const Point& point) {
                    array.set(position++, read(output.variable, point, part));
                });
            }
        }
        return std::move(call_.outputs);
    }

    Scalar read(Term array, const Point& point, size_t part) override {
        if (const auto found = stages_.find(array); found != stages_.end()) {
            const auto running = running_.find(array);
            return after_updates(
                found->second,
                running == running_.end() ? found->second.updates.size() : running->second, point,
                part);
        }
        const Array* result = arrays_.find(array);
        const Array& input = result != nullptr ? *result : inputs_.at(std::string(array.name()));
        return input[position_in(array, point, Point(point.size()), input.shape())];
    }

    Scalar load(Term array, int64_t /*position*/) override {
        fail(array, "is loaded from, which only flat IR does");
    }

private:
    void emit(Term item) {
        const auto [output, parts] = EmitOp::of(item);
        for (size_t part = 0; part < parts.size(); part++) {
            const auto [scalar, array] = arrays_.evaluate(parts[part]).front();
            call_.outputs.at(argument_name(part_variables(output)[part])) =
                array ? *array : Array(scalar);
        }
    }

    void add(const Define& define) {
        Stage& stage = stages_[define.array];
        if (!define.is_update()) {
            stage.first = define;
            return;
        }
        Update update{define, {}, {}};
        const Provide provide = define.provide();
        for (const Term variable : define.coordinates)
            update.pure_dimensions.push_back(provide.dimension_of(variable));
        stage.updates.push_back(std::move(update));
    }

    Scalar after_updates(Stage& stage, size_t count, const Point& point, size_t part) {
        for (; count > 0; count--) {
            const PointMap<Parts>& written = writes_of(stage, count, point);
            if (const auto found = written.find(point); found != written.end())
                return found->second[part];
        }
        if (const Scalar known = stage.known.at(point, part); known.elem != Elem::None)
            return known;
        Bindings bindings(evaluator_);
        for (size_t d = 0; d < point.size(); d++)
            bindings.bind(stage.first.coordinates[d], point[d]);
        const Parts parts = stage.first.value.is(Op::Extern)
                                ? Parts{from_extern(stage.first, point)}
                                : value_in(stage.first.array, stage.first.value);
        for (size_t i = 0; i < parts.size(); i++) stage.known.at(point, i) = parts[i];
        return parts[part];
    }

    // An overflow is placed at the stage.
    Parts value_in(Term stage, Term value) try {
        return evaluator_.values(value);
    } catch (const Error& error) {
        const Diagnostic& first = error.diagnostics().front();
        if (first.where.source) throw;
        throw Error(pipeline_.location_of(stage), first.message);
    }

    Scalar from_extern(const Define& define, const Point& point) {
        std::vector<Window> windows;
        for (const Term argument : define.value.operands())
            windows.push_back(region_window(argument, true));
        Point end = point;
        for (int64_t& coordinate : end) coordinate++;
        windows.push_back(make_window(define.array.elem(), point, end));
        call_extern(define.value, windows);
        return windows.back().data[0];
    }

    // While an update runs, its reads of its own stage see what it has written so far.
    const PointMap<Parts>& writes_of(Stage& stage, size_t count, const Point& point) {
        Update& update = stage.updates[count - 1];
        Point pure;
        for (const size_t d : update.pure_dimensions) pure.push_back(point[d]);
        const auto [entry, is_new] = update.written.try_emplace(pure);
        PointMap<Parts>& written = entry->second;
        if (!is_new) return written;
        Bindings bindings(evaluator_);
        for (size_t i = 0; i < pure.size(); i++)
            bindings.bind(update.define.coordinates[i], pure[i]);
        size_t& running =
            running_.try_emplace(update.define.array, stage.updates.size()).first->second;
        const size_t outer = std::exchange(running, count);
        run_update(update.define.value, written);
        running = outer;
        return written;
    }

    void run_update(Term statement, PointMap<Parts>& written) {
        if (statement.is(Op::For)) {
            const Loop loop = Loop::of(statement);
            const int64_t begin = evaluator_.index(loop.range.begin);
            const int64_t end = evaluator_.index(loop.range.end);
            Bindings bindings(evaluator_);
            for (auto& counter = bindings.bind(loop.variable, begin); counter[0].bits < end;
                 counter[0].bits++)
                run_update(loop.body, written);
            return;
        }
        if (const auto test = If::match(statement)) {
            if (evaluator_.values(test->condition).front().bits != 0)
                run_update(test->then, written);
            return;
        }
        const Provide provide = Provide::of(statement);
        const Point point = evaluator_.point(provide.coordinates);
        Parts parts = value_in(provide.array, provide.value);
        for (size_t i = 0; i < parts.size(); i++) {
            if (part(provide.value, i).is(Op::Undef)) parts[i] = read(provide.array, point, i);
        }
        written[point] = parts;
    }

    ArrayEvaluator arrays_{evaluator_, [this](Term check) { run_check(check); }};
    TermMap<Stage> stages_;
    TermMap<size_t> running_;  // How many of a stage's updates its reads see.
};

}  // namespace

Arrays interpret_stages(const Pipeline& pipeline, const Arrays& inputs,
                        const InterpreterOptions& options) {
    return StageMachine(pipeline, inputs, options).run();
}

}  // namespace pleat
