// Arrays as .npy and .png bytes. What cannot be read rightly raises `Error` with the cause.
#pragma once

#include "core/data/array.h"

namespace pleat {

Array from_npy(std::string_view bytes);
std::string to_npy(const Array& array);

// Grey is `[height, width]`, and anything else `[height, width, channels]`, of u8 or u16.
Array from_png(std::string_view bytes);
std::string to_png(const Array& array);

// By the path's extension.
Array read_array(const std::string& path);
std::string encoded_for(const std::string& path, const Array& array);

}  // namespace pleat
