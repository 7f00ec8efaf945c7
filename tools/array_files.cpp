#include "tools/array_files.h"

#include <boost/algorithm/string/predicate.hpp>

#include "core/support/diagnostic.h"
#include "core/support/files.h"

namespace pleat {
namespace {

template <typename Work>
auto naming(const std::string& path, Work work) {
    const bool is_png = boost::iends_with(path, ".png");
    if (!is_png && !boost::iends_with(path, ".npy"))
        throw Error(path + ": an array file ends in .npy or .png");
    try {
        return work(is_png);
    } catch (const Error& error) {
        throw Error({}, path + ": " + error.diagnostics()[0].message, error.diagnostics()[0].hint);
    }
}

}  // namespace

Array read_array(const std::string& path) {
    const std::string bytes = read_file(path);
    return naming(path, [&](bool is_png) { return is_png ? from_png(bytes) : from_npy(bytes); });
}

std::string encoded_for(const std::string& path, const Array& array) {
    return naming(path, [&](bool is_png) { return is_png ? to_png(array) : to_npy(array); });
}

}  // namespace pleat
