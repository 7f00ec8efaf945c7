#include "core/elaborate/let_reads.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/elaborate/stage_names.h"
#include "core/reason/facts.h"

namespace pleat {
namespace {

bool may_change(const Define& update, Term element) {
    // By name, since an update can give its stage a type.
    if (array_of(element).name() != update.array.name()) return false;
    Facts facts;
    for (const Term each : find_all(update.value, Op::For)) {
        const Loop loop = Loop::of(each);
        facts.assume(canonicalised(loop.range.holds(loop.variable)));
    }
    return std::ranges::equal(
        update.provide().coordinates, coordinates_of(element), [&](Term written, Term read) {
            return written.reads_memory() || read.reads_memory() ||
                   !facts.known(Op::Ne, canonicalised(written), canonicalised(read));
        });
}

bool may_change_any(Term item, Term value) {
    return item.is(Op::Define) && Define::of(item).is_update() &&
           std::ranges::any_of(find_all(value, Op::Read),
                               [&](Term each) { return may_change(Define::of(item), each); });
}

}  // namespace

void LetReads::add(std::string_view name) {
    const Term value = names_.lookup(name);
    if (value && value.contains(Op::Read)) lets_[name] = {value, items_.size()};
}

void LetReads::require_unchanged(NodeId item) {
    if (lets_.empty()) return;
    const Tree& tree = names_.tree();
    for (const NodeId each : subtree(tree, item)) {
        const auto found =
            tree.form(each) == Form::Name ? lets_.find(tree.text(each)) : lets_.end();
        if (found == lets_.end() || names_.lookup(found->first) != found->second.value) continue;
        for (auto& [value, next] = found->second; next < items_.size(); next++) {
            if (!may_change_any(items_[next], value)) continue;
            names_.fail(
                each,
                fmt::format("'{}' reads an element of '{}' that an update may have changed by now",
                            found->first, array_of(items_[next]).name()),
                "update a copy of the stage");
        }
    }
}

}  // namespace pleat
