#include "passes/analysis/accesses.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/term/evaluate.h"

namespace pleat {
namespace {

class AccessFinder {
public:
    explicit AccessFinder(Context& context) : context_(context) {}

    std::vector<ElementAccess> found;

    // What is known on the way to a statement.
    struct Path {
        Term condition;
        TermMap<Term> values;  // Of the variables that are bound on it.
    };

    void visit(Term statement, Path path) {
        if (const auto hint = Prefetch::match(statement)) {
            for (const Term each : hint->element.operands()) add_reads(each, path);
            return;
        }
        for (const Term operand : statement.operands()) {
            if (!is_statement(operand)) add_reads(operand, path);
        }
        switch (statement.op()) {
        case Op::Provide:
            return add(array_of(statement), true, Provide::of(statement).coordinates, {}, path);
        case Op::Store: {
            const Store store = Store::of(statement);
            return add(store.array, true, std::array{store.position}, store.predicate, path);
        }
        case Op::Extern:
            for (const Term each : statement.operands()) {
                if (each.elem() == Elem::None) add_window(each, false, path);
            }
            return add_window(statement.last(), true, path);
        case Op::If: {
            const If choice = If::of(statement);
            const Term holds = resolved(choice.condition, path);
            visit(choice.then, {both(path.condition, holds), path.values});
            return visit(choice.otherwise, {both(path.condition, negation(holds)), path.values});
        }
        case Op::For: {
            const Loop loop = Loop::of(statement);
            path.values[loop.variable] = within(loop.range, loop.variable.name(), path);
            break;
        }
        case Op::Let: {
            const Let let = Let::of(statement);
            path.values[let.variable] = resolved(let.value, path);
            break;
        }
        case Op::Produce:
            for (const auto& [variable, value] : Produce::of(statement).bindings())
                path.values[variable] = resolved(value, path);
            break;
        case Op::Realize:
        case Op::Allocate:
            if (!aliased_arrays(statement).contains(array_of(statement).name()))
                path.values[array_of(statement)] = array_of(statement);
            break;
        default: break;
        }
        for (const Term operand : statement.operands()) {
            if (is_statement(operand)) visit(operand, path);
        }
    }

private:
    Term stand_in(std::string_view name, Type type = Elem::Index) {
        return *stand_ins_.insert(context_.fresh(fmt::format("{}.any", name), type)).first;
    }

    // A store may come between any two reads, so what each gives is unknown.
    Term resolved(Term term, const Path& path) {
        const auto unknown = [&](Term each) {
            const bool is_loaded = each.is(Op::Read) || each.is(Op::Load) || each.is(Op::Part);
            return is_loaded && each.elem() != Elem::Tuple ? stand_in("element", each.type())
                                                           : each;
        };
        return substitute(transform(
                              term, [](Term each) { return each.reads_memory(); }, unknown),
                          path.values);
    }

    Term within(Range range, std::string_view name, Path& path) {
        const Term counter = stand_in(name);
        const Range bounds{resolved(range.begin, path), resolved(range.end, path)};
        path.condition = both(path.condition, bounds.holds(counter));
        return counter;
    }

    void add_reads(Term term, const Path& path) {
        for (const Term each : post_order(term, [](Term part) { return part.reads_memory(); })) {
            if (const auto read = Read::match(each))
                add(read->array, false, read->coordinates, {}, path);
            if (const auto load = Load::match(each))
                add(load->array, false, std::array{load->position}, load->predicate, path);
        }
    }

    // The function may read the region that it is to fill.
    void add_window(Term window, bool is_write, Path path) {
        std::vector<Term> coordinates;
        if (window.is(Op::FlatWindow)) coordinates.push_back(stand_in("position"));
        for (const Range& range : window.is(Op::Window) ? window_region(window) : Region())
            coordinates.push_back(within(range, "coordinate", path));
        add(array_of(window), is_write, coordinates, {}, path);
    }

    void add(Term array, bool is_write, Terms coordinates, Term predicate, const Path& path) {
        if (path.values.contains(array)) return;
        std::vector<Term> parts(coordinates.size());
        std::ranges::transform(coordinates, parts.begin(),
                               [&](Term each) { return resolved(each, path); });
        Term condition = path.condition;
        if (predicate) {
            Term& position = parts.front();
            Term active = resolved(predicate, path);
            if (position.type().is_vector()) {
                const Term lane = stand_in("lane");
                condition = both(condition, is_below(lane, context_.index(position.type().lanes)));
                position = one_lane(position, lane);
                active = one_lane(active, lane);
            }
            condition = both(condition, active);
        }
        TermMap<Term> own;
        for (const Term each : free_variables(appended(list(context_, parts), condition))) {
            if (stand_ins_.contains(each)) own[each] = context_.fresh(each.name(), each.type());
        }
        for (Term& each : parts) each = substitute(each, own);
        found.push_back({array, is_write, std::move(parts), substitute(condition, own)});
    }

    // A lane of a vector variable is unknown too.
    Term one_lane(Term vector, Term lane) {
        TermMap<Term> lanes;
        for (const Term each : free_variables(vector)) {
            if (each.type().is_vector())
                lanes[each] = broadcast(stand_in(each.name(), each.elem()), each.type().lanes);
        }
        return lane_of(substitute(vector, lanes), lane);
    }

    Context& context_;
    TermSet stand_ins_;
};

}  // namespace

std::vector<ElementAccess> accesses_of(Term statement) {
    AccessFinder finder(statement.context());
    finder.visit(statement, {statement.context().truth(true), {}});
    return std::move(finder.found);
}

Overlaps::Overlaps(Compilation& compilation, std::vector<Term> statements)
    : compilation_(compilation) {
    statements.push_back(compilation.pipeline.body);
    const Term all = block(compilation.context(), statements);
    aliased_ = aliased_arrays(all);
    for (const Term storage : find_all(all, Op::Realize)) {
        for (const Term each : attributes_of(storage).operands()) {
            if (kind_of(each) == Attribute::Folded)
                folded_.emplace(array_of(storage).id(), Folding::of(each).dimension.payload());
        }
    }
}

bool Overlaps::can_meet(const ElementAccess& a, const ElementAccess& b) const {
    if (a.array != b.array)
        return aliased_.contains(a.array.name()) && aliased_.contains(b.array.name());
    Term meet = both(a.condition, b.condition);
    for (size_t d = 0; d < a.coordinates.size(); d++) {
        if (!folded_.contains({a.array.id(), d}))
            meet = both(meet, eq(a.coordinates[d], b.coordinates[d]));
    }
    return !compilation_.oracle.prove(compilation_.simplify(negation(meet)));
}

}  // namespace pleat
