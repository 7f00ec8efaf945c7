#include "passes/analysis/stored_values.h"

#include "core/ir/arrays.h"
#include "core/reason/bounds.h"

namespace pleat {
namespace {

// A stage's value stands in for a read of it only if it is this small.
constexpr int largest_stand_in = 400;

class StoredValues {
public:
    StoredValues(Compilation& compilation, Term stages)
        : compilation_(compilation), oracle_(compilation.oracle) {
        for (const Term item : list_operands(Op::Block, stages)) {
            if (item.is(Op::Define)) definitions_[array_of(item)].push_back(Define::of(item));
            if (binds_result_of(item, Op::Sweep)) define_mapped(Sweep::of(item));
        }
    }

    Term bounded(Term item) {
        const auto with_clamps = [&](Term node, auto access) {
            if (!definitions_.contains(access.array)) return node;
            std::vector<Term> coordinates(access.coordinates.begin(), access.coordinates.end());
            for (Term& each : coordinates) each = clamped(each);
            access.coordinates = coordinates;
            return access.term();
        };
        return transform(
            item, [](Term each) { return each.reads_memory(); },
            [&](Term node) {
                if (node.is(Op::For)) {
                    Loop loop = Loop::of(node);
                    loop.range = {clamped(loop.range.begin), clamped(loop.range.end)};
                    return loop.term();
                }
                if (node.is(Op::Read)) return with_clamps(node, Read::of(node));
                return node.is(Op::Provide) ? with_clamps(node, Provide::of(node)) : node;
            });
    }

private:
    enum class Detail : bool { Everywhere, AtThePoint };
    struct Source {
        Term array;
        size_t part;
        Terms coordinates;
    };

    // A map of plain arithmetic is as good as a stage.
    void define_mapped(const Sweep& sweep) {
        TermMap<Term> elements;
        for (const Term item : sweep.items) {
            if (item.is(Op::Check)) continue;
            if (!binds_result_of(item, Op::Read)) return;
            elements[binders_of(item).front()] = substitute(value_of(item), elements);
        }
        for (const auto& [sink, binders] : sweep.sinks) {
            if (!sink.is(Op::Each) || rank_of(binders.front()) != 1) continue;
            Define define;
            define.coordinates = std::vector{sweep.index};
            define.array = variable_of(binders.front());
            define.value = substitute(Each::of(sink).value, elements);
            definitions_[define.array].push_back(define);
        }
    }

    Term clamped(Term coordinate) {
        if (!coordinate.reads_memory()) return coordinate;
        for (const Detail detail : {Detail::Everywhere, Detail::AtThePoint}) {
            const Bounds plain = simplified(bounds_of(coordinate, oracle_));
            // Bounds at the point repeat the stage's work, so they are a last resort.
            if (detail == Detail::AtThePoint && !is_vast(plain.low) && !is_vast(plain.high)) break;
            const Term informed = with_stand_ins(coordinate, detail);
            if (informed == coordinate) continue;
            const Bounds better = simplified(bounds_of(informed, oracle_));
            if (improves(better.high, plain.high)) coordinate = min(coordinate, better.high);
            if (improves(better.low, plain.low)) coordinate = max(coordinate, better.low);
        }
        return coordinate;
    }

    // As the end of a 32-bit type is.
    bool is_vast(Term end) {
        constexpr Wide vast = Wide{1} << 30;
        if (!end) return true;
        const Interval range = oracle_.facts().interval(end);
        return range.low >= vast || range.high <= -vast;
    }

    // A bound that the program wrote in terms of its sizes is left as it is.
    bool improves(Term better, Term plain) {
        if (is_vast(better) || better == plain) return false;
        return is_vast(plain) || (plain.is(Op::Const) && better.is(Op::Const));
    }

    Bounds simplified(Bounds bounds) {
        for (Term* end : {&bounds.low, &bounds.high}) {
            if (*end) *end = compilation_.simplify(*end);
        }
        return bounds;
    }

    std::optional<Source> source_of(Term value) const {
        const auto chosen = TuplePart::match(value);
        const auto access = Read::match(chosen ? chosen->tuple : value);
        if (!access || value.elem() == Elem::Tuple || !definitions_.contains(access->array))
            return std::nullopt;
        return Source{access->array, chosen ? static_cast<size_t>(chosen->number) : 0,
                      access->coordinates};
    }

    // Each stand-in has the value of the read that it stands for.
    Term with_stand_ins(Term term, Detail detail) {
        return transform(
            term, [](Term each) { return each.reads_memory(); },
            [&](Term each) {
                const std::optional<Source> source = source_of(each);
                if (!source) return each;
                if (detail == Detail::AtThePoint || !integers.has(each.elem()))
                    return value_at(*source, each);
                const Bounds bounds = everywhere(source->array)[source->part];
                if (!bounds.low && !bounds.high) return each;
                Term value = cast(Elem::Index, each);
                if (bounds.high) value = min(value, bounds.high);
                return cast(each.elem(), bounds.low ? max(value, bounds.low) : value);
            });
    }

    Term value_at(const Source& source, Term otherwise) {
        const std::vector<Define>& all = definitions_.at(source.array);
        const Define& define = all.front();
        if (all.size() > 1 || is_statement(define.value) || define.value.contains(Op::Undef))
            return otherwise;
        const Term value = part(define.value, source.part);
        if (!expanded_.contains(value)) {
            const Term expanded = with_stand_ins(value, Detail::AtThePoint);
            expanded_[value] = expanded.size() <= largest_stand_in ? expanded : value;
        }
        TermMap<Term> point;
        for (size_t d = 0; d < source.coordinates.size(); d++)
            point[define.coordinates[d]] = source.coordinates[d];
        return substitute(expanded_.at(value), point);
    }

    // Of all that each part of the stage ever holds. Its updates read it, so this is shown by
    // induction over all parts at once: bounds hold if every definition keeps within them, given
    // that what it reads does.
    std::vector<Bounds> everywhere(Term array) {
        if (const auto found = bounds_.find(array); found != bounds_.end()) return found->second;
        const std::vector<Define>& all = definitions_.at(array);
        std::vector<Bounds> assumed(array.context().parts(array.type().element()).size());
        bounds_[array] = assumed;
        for (size_t i = 0; i < assumed.size(); i++) assumed[i] = stored_by(all.front(), i);
        for (int round = 0;; round++) {
            bounds_[array] = assumed;
            std::vector<Bounds> found = assumed;
            for (size_t i = 0; i < found.size(); i++) {
                found[i] = after_updates(std::span(all).subspan(1), i, assumed[i]);
                // An end that moves after the first round may go on moving.
                if (round > 0 && found[i].low != assumed[i].low) found[i].low = {};
                if (round > 0 && found[i].high != assumed[i].high) found[i].high = {};
            }
            if (found == assumed) return assumed;
            assumed = found;
        }
    }

    Bounds after_updates(std::span<const Define> updates, size_t number, Bounds bounds) {
        for (const Define& update : updates) {
            if ((bounds.low || bounds.high) && !part(update.provide().value, number).is(Op::Undef))
                bounds = simplified(hull(bounds, stored_by(update, number)));
        }
        return bounds;
    }

    Bounds stored_by(const Define& define, size_t number) {
        if (define.value.is(Op::Extern)) return {};
        const Term value = part(define.provide().value, number);
        if (value.contains(Op::Undef) || !integers.has(value.elem()) || value.elem() == Elem::U64)
            return {};
        Bounds bounds = bounds_of(with_stand_ins(value, Detail::Everywhere), oracle_);
        const auto eliminate = [&](Term variable, Bounds range) {
            const auto over = [&](Term end) {
                return end ? bounds_over(end, variable, range, oracle_, Ends::Unchecked) : Bounds();
            };
            bounds = simplified(bounds);
            bounds = {over(bounds.low).low, over(bounds.high).high};
        };
        for (const Term each : find_all(define.value, Op::For)) {
            const Loop loop = Loop::of(each);
            eliminate(loop.variable, covering(loop.range, oracle_));
        }
        for (const Term coordinate : define.coordinates) eliminate(coordinate, {});
        return simplified(bounds);
    }

    Compilation& compilation_;
    Oracle& oracle_;
    TermMap<std::vector<Define>> definitions_;
    TermMap<Term> expanded_;
    TermMap<std::vector<Bounds>> bounds_;
};

}  // namespace

Term with_bounded_coordinates(Compilation& compilation, Term stages) {
    StoredValues values(compilation, stages);
    std::vector<Term> items;
    for (const Term item : list_operands(Op::Block, stages))
        items.push_back(item.is(Op::Define) ? values.bounded(item) : item);
    return block(compilation.context(), items);
}

}  // namespace pleat
