// A ring is a fold: `f[c]` becomes `f[iteration, c - begin]`, in storage outside the loop.
#include "passes/tasks/ring.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/source_map.h"
#include "passes/analysis/entry.h"
#include "passes/passes.h"

namespace pleat {
namespace {

Term copy_of(Term to, Term from, const Region& region) {
    std::vector<Term> point;
    for (size_t d = 0; d < region.size(); d++)
        point.push_back(to.context().fresh(fmt::format("{}.copy", to.name())));
    return serial_loops(point, region, Provide{to, point, read(from, point)}.term());
}

// An extern function must see the array's own coordinates, so it is handed copies.
Term with_windows_copied(Term call, Term array) {
    Context& context = call.context();
    const auto own = std::ranges::find_if(
        call.operands(), [&](Term each) { return each.is(Op::Window) && array_of(each) == array; });
    if (own == call.operands().end()) return call;
    const size_t position = own - call.operands().begin();
    const Region region = window_region(*own);
    const Term piece = context.fresh(fmt::format("{}.piece", array.name()), array.type());
    const Term rest =
        with_windows_copied(with_operand(call, position, window(piece, region)), array);
    return Realize{piece, region, list(context, std::array{attribute(context, Attribute::Scratch)}),
                   position + 1 == call.arity() ? block({rest, copy_of(array, piece, region)})
                                                : block({copy_of(piece, array, region), rest})}
        .term();
}

class RingMaker {
public:
    RingMaker(Compilation& compilation, std::span<const Turn> path)
        : compilation_(compilation),
          context_(compilation.context()),
          path_(path),
          old_(Realize::of(end_of({}, path))),
          iteration_(context_.index(0)) {}

    Term make(Term slots) {
        if (old_.region.size() == max_rank) fail("it has too many dimensions");
        if (list(context_, old_.region).reads_memory()) fail("data decides where it is needed");
        Realize ring{
            new_array(), {{context_.index(0), number_iterations()}}, attributes(slots), {}};
        for (const Range& range : old_.region)
            ring.region.push_back({context_.index(0), largest(range.extent(), path_)});
        if (ring.array.name() != old_.array.name()) {
            ring.attributes = appended(
                ring.attributes,
                attribute(context_, Attribute::PartOf, {label(context_, old_.array.name())}));
        }
        ring.body = replace_end(path_, renumbered(ring.array));
        compilation_.pipeline.declared_at[ring.array] =
            compilation_.pipeline.location_of(old_.array);
        return ring.term();
    }

private:
    [[noreturn]] void fail(const std::string& reason) const {
        throw Error(
            compilation_.pipeline.location_of_directive(old_.array, "ring"),
            fmt::format("'{}' cannot have a ring around the loop '{}': {}", old_.array.name(),
                        Loop::of(path_.front().statement).variable.name(), reason));
    }

    // It keeps its name, unless it is stored in other places inside the loop too.
    Term new_array() const {
        const Type type = old_.array.type().array(old_.region.size() + 1);
        const std::vector<Term> others =
            find_all(replace_end(path_, nothing(context_)), Op::Realize);
        return std::ranges::any_of(
                   others, [&](Term each) { return array_of(each).name() == old_.array.name(); })
                   ? context_.fresh(old_.array.name(), type)
                   : context_.variable(old_.array.symbol(), type);
    }

    Term largest(Term term, std::span<const Turn> path) {
        if (path.empty()) return compilation_.simplify(term);
        {
            const FactScope scope(compilation_.facts());
            enter_path(compilation_.facts(), path.first(1));
            term = largest(term, path.subspan(1));
        }
        term = largest_over(compilation_, term, path[0].statement);
        if (!term) fail("its size has no bound");
        return compilation_.simplify(term);
    }

    // Gives a bound on their number. Where an inner loop is shorter than it can be, numbers are
    // skipped.
    Term number_iterations() {
        Term count = context_.index(1);
        for (size_t depth = 0; depth < path_.size(); depth++) {
            if (path_[depth].statement.is(Op::Fork)) fail("there is a fork in between");
            if (!path_[depth].statement.is(Op::For)) continue;
            const Loop loop = Loop::of(path_[depth].statement);
            if (!loop.is_serial())
                fail(fmt::format("it would race in the parallel loop '{}'", loop.variable.name()));
            const Term begin = bounds_of(loop.range.begin, compilation_.oracle).low;
            const Term end = bounds_of(loop.range.end, compilation_.oracle).high;
            if (!begin || !end) fail("data decides how often it is computed");
            const Term extent = largest(end - begin, path_.first(depth));
            iteration_ = iteration_ * extent + (loop.variable - begin);
            count = count * max(extent, 0);
        }
        return compilation_.simplify(count);
    }

    Term attributes(Term slots) {
        std::vector<Term> kept{attribute(context_, Attribute::Folded, {context_.index(0), slots})};
        for (const Term each : old_.attributes.operands()) {
            const Attribute kind = kind_of(each);
            const auto is_its_target = [&](const Turn& turn) {
                return turn.statement.is(Op::For) &&
                       Loop::of(turn.statement).variable.name() == each.operand().name();
            };
            if (kind == Attribute::Fold || kind == Attribute::FoldBackward ||
                kind == Attribute::Folded) {
                kept.push_back(attribute(context_, kind,
                                         {context_.index(Folding::of(each).dimension.payload() + 1),
                                          largest(Folding::of(each).factor, path_)}));
            } else if (kind != Attribute::Ring &&
                       (kind != Attribute::Hoisted || std::ranges::none_of(path_, is_its_target))) {
                kept.push_back(each);
            }
        }
        return list(context_, kept);
    }

    std::vector<Term> in_slot(Terms coordinates) const {
        std::vector<Term> moved{iteration_};
        for (size_t d = 0; d < coordinates.size(); d++)
            moved.push_back(coordinates[d] - old_.region[d].begin);
        return moved;
    }

    Term in_slot(Produce produce, Term ring) const {
        TermMap<Term> unmoved;
        for (size_t d = 0; d < produce.region.size(); d++) {
            const Term begin = old_.region[d].begin;
            for (const Term each : {produce.variables[d].begin, produce.variables[d].end})
                unmoved[each] = each + begin;
            produce.region[d] = {produce.region[d].begin - begin, produce.region[d].end - begin};
        }
        const std::string name = fmt::format("{}.turn", ring.name());
        produce.variables.insert(produce.variables.begin(),
                                 {context_.fresh(name), context_.fresh(name)});
        produce.region.insert(produce.region.begin(), {iteration_, iteration_ + 1});
        produce.array = ring;
        produce.body = substitute(produce.body, unmoved);
        return produce.term();
    }

    Term renumbered(Term ring) const {
        const Term array = old_.array;
        const Term body = transform(old_.body, Op::Extern,
                                    [&](Term call) { return with_windows_copied(call, array); });
        const auto may_mention = [&](Term each) {
            return (each.variable_bits() & array.variable_bits()) != 0;
        };
        return transform(body, may_mention, [&](Term each) {
            if (each.is(Op::Produce) && array_of(each) == array)
                return in_slot(Produce::of(each), ring);
            if (array_of(each) != array) return each;
            if (each.is(Op::Read)) return read(ring, in_slot(coordinates_of(each)));
            if (each.is(Op::Provide))
                return Provide{ring, in_slot(Provide::of(each).coordinates),
                               Provide::of(each).value}
                    .term();
            return with_array(each, ring);
        });
    }

    Compilation& compilation_;
    Context& context_;
    std::span<const Turn> path_;
    Realize old_;
    Term iteration_;
};

// Extends the path to the first `Realize` that asks for a ring, if there is one.
bool find_request(Term statement, std::vector<Turn>& path) {
    if (!is_statement(statement) || !statement.contains(Op::Realize)) return false;
    if (statement.is(Op::Realize) && find_attribute(attributes_of(statement), Attribute::Ring))
        return true;
    for (size_t i = 0; i < statement.arity(); i++) {
        path.push_back({statement, i});
        if (find_request(statement[i], path)) return true;
        path.pop_back();
    }
    return false;
}

Term with_requested_ring(Compilation& compilation, Term body, std::span<const Turn> path) {
    const Term storage = end_of(body, path);
    const Term slots = find_attribute(attributes_of(storage), Attribute::Ring).operand();
    const std::string_view site =
        find_attribute(attributes_of(storage), Attribute::Hoisted).operand().name();
    const auto is_loop = [](const Turn& turn) { return turn.statement.is(Op::For); };
    const auto around = std::ranges::find_if(path, [&](const Turn& turn) {
        return is_loop(turn) && Loop::of(turn.statement).variable.name() == site;
    });
    if (around == path.end() && site != "root") {
        throw Error(compilation.pipeline.location_of_directive(array_of(storage), "hoist_storage"),
                    fmt::format("'{}' cannot be hoisted to '{}', which is not a loop around its "
                                "storage",
                                array_of(storage).name(), site));
    }
    const auto loop =
        std::find_if(around == path.end() ? path.begin() : around + 1, path.end(), is_loop);
    const std::span<const Turn> outside(path.begin(), loop);
    for (const Turn& turn : std::span(loop, path.end())) {
        for (const Term variable : bound_variables(turn.statement)) {
            if (uses(slots, variable))
                throw Error(compilation.pipeline.location_of(array_of(storage)),
                            fmt::format("the ring of '{}' is made before '{}' has a value",
                                        array_of(storage).name(), variable.name()));
        }
    }
    const FactScope scope(compilation.facts());
    enter_path(compilation.facts(), outside);
    const Term has_slots =
        check(0 < slots,
              fmt::format("the ring of '{}' has {{}} slots, but needs at least 1",
                          array_of(storage).name()),
              {slots});
    source_map_of(compilation.pipeline)
        .placed(has_slots, compilation.pipeline.location_of_directive(array_of(storage), "ring"));
    compilation.facts().assume(Check::of(has_slots).condition);
    const bool has_loop = loop != path.end();
    const Term array = array_of(storage);
    if (has_loop) {
        compilation.remark(array, fmt::format("'{}' has a ring around '{}'", array.name(),
                                              Loop::of(loop->statement).variable.name()));
    } else {
        compilation.warn(compilation.pipeline.location_of_directive(array, "ring"),
                         fmt::format("'{}' needs no ring: no loop lies between where it is stored "
                                     "and where it is hoisted to",
                                     array.name()));
    }
    const Term ring =
        has_loop
            ? with_ring(compilation, {loop, path.end()}, slots)
            : with_attributes(storage, without_attribute(attributes_of(storage), Attribute::Ring));
    return replace_end(outside, after_checks({has_slots}, ring));
}

}  // namespace

Term with_ring(Compilation& compilation, std::span<const Turn> path, Term slots) {
    return RingMaker(compilation, path).make(slots);
}

void ring_buffers(Compilation& compilation) {
    Term& body = compilation.pipeline.body;
    for (std::vector<Turn> path; find_request(body, path); path.clear())
        body = with_requested_ring(compilation, body, path);
}

}  // namespace pleat
