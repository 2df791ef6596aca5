# One of those in xtask/src/interop/mistakes.rs, or none.
mistake: ""
# Whether a Certificate names the Secret web-tls. Otherwise the chart has that Secret itself.
certificate: false
