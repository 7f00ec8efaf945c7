// Interprets loop IR and flat IR, and watches every access to memory.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/interpret/machine.h"
#include "core/interpret/tasks.h"

namespace pleat {

// One part of one element, with the times of its accesses.
struct Cell {
    Scalar value;  // Its `elem` is `None` until it is written.
    int64_t written_at = 0;
    int64_t first_read_at = 0;  // Since the outermost running parallel loop began.
    int64_t last_read_at = 0;
    bool was_atomic = false;
    size_t holds =
        0;  // In folded storage, the position that the value would have without the fold.
    AccessHistory history;  // Only in a program that has tasks.
};

struct Buffer {
    Point begin;
    Point extents;
    size_t parts = 1;
    std::vector<Cell> cells;
    Point slots;  // By dimension: the extent, or the factor of a fold if that is less.
};

namespace {

constexpr Wide most_cells = Wide{1} << 28;

// Iterations run one after another, so the accesses of other iterations of a parallel loop are
// those between the start of the loop and the start of this iteration.
struct ParallelLoop {
    int64_t began_at;
    int64_t iteration_began_at;
};

class StatementMachine : public Machine, public TaskHost {
public:
    using Machine::Machine;

    Arrays run() {
        for (const Parameter& input : pipeline_.inputs) {
            if (!input.variable.type().is_array()) continue;
            const Array& array = inputs_.at(std::string(input.variable.name()));
            const auto buffer = open(input.variable, Point(array.shape().size()), array.shape());
            for (size_t i = 0; i < array.size(); i++) buffer->cells[i].value = array[i];
            set_buffer(input.variable, buffer);
        }
        for (const auto& [array, shape] : pipeline_.outputs)
            set_buffer(array, open(array, Point(shape.size()), evaluator_.point(shape)));
        pipeline_.body.contains(task_ops) ? run_tasks(pipeline_.body, *this, evaluator_, options_)
                                          : execute(pipeline_.body);
        for (const Parameter& output : pipeline_.outputs) {
            Buffer& buffer = *buffers_.at(output.variable);
            for (size_t part = 0; part < buffer.parts; part++) {
                Array& array =
                    call_.outputs.at(argument_name(part_variables(output.variable)[part]));
                for (size_t i = 0; i < array.size(); i++) {
                    const Scalar value = buffer.cells[i * buffer.parts + part].value;
                    if (value.elem == Elem::None)
                        fail(output.variable,
                             fmt::format("is an output whose element {} was never written", i));
                    array.set(i, value);
                }
            }
        }
        return std::move(call_.outputs);
    }

    Scalar read(Term array, const Point& point, size_t part) override {
        return fetch(array, cell_at(array, point, part, false));
    }
    Scalar load(Term array, int64_t position) override {
        return fetch(array, cell_at(array, position));
    }

private:
    void set_buffer(Term array, std::shared_ptr<Buffer> buffer) override {
        buffers_[array] = std::move(buffer);
    }
    void set_moment(const Moment* moment) override { moment_ = moment; }
    void count_statement() override {
        if (++executed_ > options_.most_statements) throw TooMuchWork();
    }

    std::shared_ptr<Buffer> open(Term array, Point begin, const Point& extents,
                                 Terms attributes = {}) {
        Buffer buffer{
            std::move(begin), extents, pipeline_.context().parts(array.type()).size(), {}, extents};
        for (const Term each : attributes) {
            if (kind_of(each) != Attribute::Folded) continue;
            int64_t& slots = buffer.slots[Folding::of(each).dimension.payload()];
            slots =
                std::min(slots, std::max<int64_t>(evaluator_.index(Folding::of(each).factor), 1));
        }
        Wide cells = buffer.parts;
        for (const int64_t extent : buffer.slots)
            cells = std::min(cells * std::max<int64_t>(extent, 0), most_cells);
        if (cells == most_cells) fail(array, "is too large for the interpreter");
        buffer.cells.resize(static_cast<size_t>(cells));
        return std::make_shared<Buffer>(std::move(buffer));
    }

    Cell& cell_at(Term array, const Point& point, size_t part, bool is_write) {
        Buffer& buffer = *buffers_.at(array);
        const size_t position = position_in(array, point, buffer.begin, buffer.extents);
        size_t slot = 0;
        for (size_t d = 0; d < point.size(); d++)
            slot = slot * buffer.slots[d] + (point[d] - buffer.begin[d]) % buffer.slots[d];
        Cell& cell = buffer.cells[slot * buffer.parts + part];
        if (is_write) cell.holds = position;
        if (buffer.slots != buffer.extents && cell.value.elem != Elem::None &&
            cell.holds != position) {
            fail(array, fmt::format("is read at [{}], whose slot holds another element",
                                    fmt::join(point, ", ")));
        }
        return cell;
    }

    Cell& cell_at(Term array, int64_t position) {
        Buffer& buffer = *buffers_.at(array);
        if (position < 0 || position >= std::ssize(buffer.cells))
            fail(array, fmt::format("is accessed at position {}, out of its bounds", position));
        return buffer.cells[position];
    }

    void note_access(Term array, Cell& cell, bool is_write) {
        const bool is_atomic = atomic_depth_ > 0;
        if (moment_ != nullptr && !cell.history.add(*moment_, is_write, is_atomic))
            fail(array,
                 "is in a race: two tasks touch one element in no fixed order, and one writes it");
        const std::array times{cell.written_at, cell.first_read_at, cell.last_read_at};
        const std::span conflicting = std::span(times).first(is_write ? times.size() : 1);
        for (const ParallelLoop& loop : parallel_loops_) {
            for (const int64_t time : conflicting) {
                if (time >= loop.began_at && time < loop.iteration_began_at &&
                    !(is_atomic && cell.was_atomic)) {
                    fail(array,
                         "is in a race: two iterations of a parallel loop touch one element, and "
                         "one writes it");
                }
            }
        }
        cell.was_atomic = is_atomic;
    }

    Scalar fetch(Term array, Cell& cell) {
        if (cell.value.elem == Elem::None) fail(array, "is read where it was never written");
        note_access(array, cell, false);
        if (!parallel_loops_.empty() && cell.first_read_at < parallel_loops_[0].began_at)
            cell.first_read_at = now_;
        cell.last_read_at = now_;
        return cell.value;
    }

    void write(Term array, Cell& cell, Scalar value) {
        note_access(array, cell, true);
        cell.written_at = now_;
        cell.value = value;
    }

    void execute(Term statement) override {
        count_statement();
        switch (statement.op()) {
        case Op::Block:
            for (const Term each : statement.operands()) execute(each);
            return;
        case Op::If: {
            const If choice = If::of(statement);
            return execute(evaluator_.value(choice.condition).bits != 0 ? choice.then
                                                                        : choice.otherwise);
        }
        case Op::Check: return run_check(statement);
        case Op::For: return run_loop(Loop::of(statement));
        case Op::Let: return run_bound(statement);
        case Op::Produce: return execute(Produce::of(statement).as_lets());
        case Op::Realize:
        case Op::Allocate: return run_with_storage(statement);
        case Op::Checked:
        case Op::Consume: return execute(statement.last());
        case Op::Atomic:
            atomic_depth_++;
            execute(statement.last());
            atomic_depth_--;
            return;
        case Op::Provide: return run_provide(statement);
        case Op::Store: return run_store(statement);
        case Op::Extern: return run_extern(statement);
        case Op::Prefetch: return;
        default:
            throw std::logic_error(
                fmt::format("cannot interpret {}", info(statement.op()).spelling));
        }
    }

    // A vectorised loop promises what a parallel one does.
    void run_loop(const Loop& loop) {
        const auto [begin, end] = evaluator_.ends(loop.range);
        Bindings bindings(evaluator_);
        if (!loop.is_serial()) parallel_loops_.push_back({++now_, now_});
        for (auto& counter = bindings.bind(loop.variable, begin); counter[0].bits < end;
             counter[0].bits++) {
            if (!loop.is_serial()) parallel_loops_.back().iteration_began_at = ++now_;
            execute(loop.body);
        }
        if (!loop.is_serial()) parallel_loops_.pop_back();
    }

    void run_bound(Term statement) {
        const Let let = Let::of(statement);
        Bindings bindings(evaluator_);
        bindings.bind(let.variable, evaluator_.exact_values(let.value));
        execute(let.body);
    }

    std::shared_ptr<Buffer> new_buffer(Term statement) override {
        Point extents;
        if (const auto allocate = Allocate::match(statement)) {
            for (const Term each : allocate->extents) extents.push_back(evaluator_.count(each));
            return open(allocate->array, Point(allocate->array.type().rank), extents,
                        allocate->attributes.operands());
        }
        const Realize realize = Realize::of(statement);
        Point begin;
        for (const Range& range : realize.region) {
            begin.push_back(evaluator_.ends(range).first);
            extents.push_back(evaluator_.count(range.extent()));
        }
        return open(realize.array, begin, extents, realize.attributes.operands());
    }

    void run_with_storage(Term statement) {
        auto outer = std::exchange(buffers_[array_of(statement)], new_buffer(statement));
        execute(statement.last());
        set_buffer(array_of(statement), std::move(outer));
    }

    void run_provide(Term statement) {
        const auto [array, coordinates, value] = Provide::of(statement);
        const Point point = evaluator_.point(coordinates);
        const std::vector<Scalar> parts = evaluator_.values(value);
        for (size_t i = 0; i < parts.size(); i++) {
            if (!part(value, i).is(Op::Undef))
                write(array, cell_at(array, point, i, true), parts[i]);
        }
    }

    void run_store(Term statement) {
        const Store store = Store::of(statement);
        const std::vector<Scalar> positions = evaluator_.exact_values(store.position);
        const std::vector<Scalar> values = evaluator_.exact_values(store.value);
        const std::vector<Scalar> predicates = evaluator_.values(store.predicate);
        for (size_t lane = 0; lane < values.size(); lane++) {
            if (predicates[lane].bits == 0) continue;
            const int64_t position = Evaluator::held(positions[lane], store.position).bits;
            write(store.array, cell_at(store.array, position),
                  Evaluator::held(values[lane], store.value));
        }
    }

    // Visits the cells that an argument of an extern call names, in the order of a dense copy.
    void for_each_cell(Term argument, const Window& copy, bool is_write,
                       const std::function<void(size_t, Cell&)>& visit) {
        const Point layout = argument.is(Op::FlatWindow)
                                 ? evaluator_.point(argument.operands().subspan(1))
                                 : Point();
        size_t number = 0;
        for_each_point(copy.begin, copy.end, [&](const Point& point) {
            if (argument.is(Op::Window))
                return visit(number++, cell_at(array_of(argument), point, 0, is_write));
            int64_t position = layout[0];
            for (size_t d = 0; d < point.size(); d++)
                position += (point[d] - copy.begin[d]) * layout[3 * d + 3];
            visit(number++, cell_at(array_of(argument), position));
        });
    }

    Window flat_window(Term argument) {
        const Point layout = evaluator_.point(FlatWindow::of(argument).dimensions);
        Point begin;
        Point end;
        for (size_t i = 0; i < layout.size(); i += 3) {
            begin.push_back(layout[i]);
            end.push_back(layout[i] + layout[i + 1]);
        }
        return make_window(array_of(argument).elem(), begin, end);
    }

    void run_extern(Term call) {
        std::vector<Window> windows;
        for (const Term& argument : call.operands()) {
            windows.push_back(argument.is(Op::FlatWindow) ? flat_window(argument)
                                                          : region_window(argument, false));
            if (argument.elem() != Elem::None || &argument == &call.operands().back()) continue;
            for_each_cell(argument, windows.back(), false, [&](size_t i, Cell& cell) {
                windows.back().data.set(i, fetch(array_of(argument), cell));
            });
        }
        call_extern(call, windows);
        for_each_cell(call.last(), windows.back(), true, [&](size_t i, Cell& cell) {
            write(array_of(call.last()), cell, windows.back().data[i]);
        });
    }

    TermMap<std::shared_ptr<Buffer>> buffers_;
    const Moment* moment_ = nullptr;
    std::vector<ParallelLoop> parallel_loops_;
    int64_t now_ = 0;
    int64_t executed_ = 0;
    int atomic_depth_ = 0;
};

}  // namespace

Arrays interpret_statements(const Pipeline& pipeline, const Arrays& inputs,
                            const InterpreterOptions& options) {
    return StatementMachine(pipeline, inputs, options).run();
}

}  // namespace pleat
