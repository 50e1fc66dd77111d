"""A host with real logits behind hidden decoding settings, to rehearse an audit on."""
