//! The names of images, and the patterns of Pod rules and programs.

use coracle_object::wildcard;

/// An image without its tag and digest.
pub fn repository(image: &str) -> &str {
    let image = image.split_once('@').map_or(image, |(name, _)| name);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(name, _)| name)
}

/// A pattern without a tag is for every tag.
pub fn image_matches(pattern: &str, image: &str) -> bool {
    wildcard::matches(pattern, image) || wildcard::matches(pattern, repository(image))
}
