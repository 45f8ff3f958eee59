// Draws a window of a canvas as RGB: colour conversion, letterboxing, tiles and straightened strings in one pass.
// It samples as frame.py does: blocks of 2^k pixels are averaged, and the result is interpolated between blocks.
// No header is included, so NVRTC needs no toolkit. kernel.py packs these structures.

struct Channel {
    const unsigned char* first;  // the top left sample of the upright picture
    long long across, down;      // bytes to the next sample; negative or swapped for a mirrored or turned picture
    int width, height;
};

struct Job {
    Channel channels[3];
    float to_rgb[12];  // [3, 4] affine, on 8-bit values
    int bits;
    float to_picture[6];  // [2, 3] from the window; coordinates count from pixel edges
    int width, height;    // how much of the window is on the canvas
};

const int GREY = 114;

__device__ float block_sum(const Channel& channel, bool wide, int column, int row, int block) {
    const unsigned char* corner = channel.first + channel.across * (column * block) + channel.down * (row * block);
    unsigned int sum = 0;
    for (int y = 0; y < block; ++y) {
        const unsigned char* at = corner + channel.down * y;
        for (int x = 0; x < block; ++x, at += channel.across) sum += wide ? *(const unsigned short*)at : *at;
    }
    return sum;
}

// x and y are shares of the picture's sides; step is the share of its width that one window pixel spans.
__device__ float sample(const Channel& channel, bool wide, float x, float y, float step) {
    const float most = fminf(step * channel.width * 1.001f, min(min(channel.width, channel.height), 128));
    int block = 1;
    while (2 * block <= most) block *= 2;
    const int last_column = channel.width / block - 1, last_row = channel.height / block - 1;
    x = fminf(fmaxf(x * channel.width / block - 0.5f, 0.0f), last_column);
    y = fminf(fmaxf(y * channel.height / block - 0.5f, 0.0f), last_row);
    const int left = x, top = y, right = min(left + 1, last_column), bottom = min(top + 1, last_row);
    x -= left;
    y -= top;
    const float upper = block_sum(channel, wide, left, top, block) * (1 - x) + block_sum(channel, wide, right, top, block) * x;
    const float lower = block_sum(channel, wide, left, bottom, block) * (1 - x) + block_sum(channel, wide, right, bottom, block) * x;
    return (upper * (1 - y) + lower * y) / (block * block);
}

extern "C" __global__ void draw(const Job* __restrict__ job, unsigned char* __restrict__ window, int width, int height) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    unsigned char* pixel = window + 3 * ((long long)row * width + column);
    const float* m = job->to_picture;
    const float x = (m[0] * (column + 0.5f) + m[1] * (row + 0.5f) + m[2]) / job->channels[0].width;
    const float y = (m[3] * (column + 0.5f) + m[4] * (row + 0.5f) + m[5]) / job->channels[0].height;
    if (column >= job->width || row >= job->height || !(x >= 0 && x <= 1 && y >= 0 && y <= 1)) {
        pixel[0] = pixel[1] = pixel[2] = GREY;
        return;
    }
    const float step = sqrtf(fabsf(m[0] * m[4] - m[1] * m[3])) / job->channels[0].width;
    float value[3];
    for (int c = 0; c < 3; ++c) value[c] = sample(job->channels[c], job->bits > 8, x, y, step) / (1 << (job->bits - 8));
    for (int c = 0; c < 3; ++c) {
        const float* weights = job->to_rgb + 4 * c;
        const float level = weights[0] * value[0] + weights[1] * value[1] + weights[2] * value[2] + weights[3];
        pixel[c] = fminf(fmaxf(rintf(level), 0.0f), 255.0f);
    }
}
